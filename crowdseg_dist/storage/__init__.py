"""The only importer of boto3: a folder or S3 behind one interface."""
