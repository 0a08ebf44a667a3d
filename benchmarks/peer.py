"""A neural detector's time on a video: decoding, resizing and the network, on one thread.

What it finds is thrown away, so suppression, tracking and writing cost it nothing.
"""

import importlib.util
import sys
from functools import cache

import numpy as np
from av.video.reformatter import VideoReformatter

from benchmarks.harness import decoded, seconds

LONG_SIDE = 640


def onnx_runtime(model, shape):
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda batch: session.run(None, {name: batch})


def open_vino(model, shape):
    import openvino

    core = openvino.Core()
    network = core.read_model(model)
    network.reshape(shape)
    settings = {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    return lambda batch: request.infer([batch], share_inputs=True, share_outputs=True)


RUNTIMES = {"onnxruntime": onnx_runtime, "OpenVINO": open_vino}


def check_runtimes():
    how = "pip install onnxruntime && pip install --no-deps openvino"
    if not all(map(importlib.util.find_spec, ["onnxruntime", "openvino"])):
        sys.exit(f"the peer needs two runtimes: {how}")
    if importlib.util.find_spec("openvino_telemetry"):
        sys.exit("uninstall openvino-telemetry, which would send usage reports")


def peer_seconds(runtime, model, video):
    """Loading and warming the network are left out, as crowdseg's start-up is."""
    first = next(decoded(video))
    scale = LONG_SIDE / max(first.width, first.height)
    width, height = (32 * round(side * scale / 32) for side in (first.width, first.height))
    batch = np.zeros((1, 3, height, width), np.float32)
    infer = _network(runtime, str(model), batch.shape)
    for _ in range(3):
        infer(batch)

    def detect():
        scaler = VideoReformatter()
        for frame in decoded(video):
            small = scaler.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
            np.multiply(small.transpose(2, 0, 1), np.float32(1 / 255), out=batch[0])
            infer(batch)

    return seconds(detect)


@cache
def _network(runtime, model, shape):
    return RUNTIMES[runtime](model, list(shape))
