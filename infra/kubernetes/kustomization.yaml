apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [cluster.yaml, nightly.yaml]
images:
  - name: crowdseg
    newName: registry.example.com/crowdseg # where you pushed the image
    newTag: 0.1.0
