"""The life of a process with one or more nodes: start, spin, and a clean end."""

import gc
import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import cast

import rclpy
from rclpy.executors import TimeoutException
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from weed_core.common.errors import WeedscoutError, describe
from weed_core.common.process import set_on_interrupt
from weed_core.robot.node_settings import SETTINGS, MapperSettings
from weed_perception.runtime.executor import LeanExecutor
from weed_perception.runtime.optional_nodes import OPTIONAL_NODES
from weed_perception.runtime.parameters import declare, probe, refuse_misspelt, with_readable_files
from weed_perception.runtime.worker_node import FIRST_SLOT, CameraSlot, WorkerNode
from weed_perception.transport.channel import Channel

_FOR_EACH_CAMERA = ("camera", "enhancer", "classifier", "recorder")
_IDLE_S, _MAX_DRAIN_S = 0.01, 1.0


def run_nodes(names: Sequence[str]) -> int:
    """Until Ctrl-C, or until any node ends or fails. Returns the exit status."""
    # Our own handlers leave the context alive while nodes finish.
    done = threading.Event()
    set_on_interrupt(done)
    try:
        arguments = with_readable_files(sys.argv)
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except WeedscoutError as error:
        get_logger("weedscout").fatal(str(error))
        return 1
    except RuntimeError as error:
        get_logger("weedscout").fatal(f"cannot use the arguments or parameter file: {error}")
        return 1
    started: list[WorkerNode] = []
    try:
        _spin(names, done, started)
    except (WeedscoutError, OSError) as error:
        get_logger("weedscout").fatal(describe(error))
        return 1
    except Exception:
        get_logger("weedscout").fatal(traceback.format_exc())
        return 1
    finally:
        if any(node.is_working for node in started):
            os._exit(1)  # Python would wait for the threads that hang
        rclpy.shutdown()
    return 0


def _spin(names: Sequence[str], done: threading.Event, started: list[WorkerNode]) -> None:
    with probe("mapper") as mapper:
        channel = Channel(declare(mapper, MapperSettings))
    executor = LeanExecutor()
    with ExitStack() as clean_up:
        nodes: list[WorkerNode] = []
        for name in (name for name in names if len(names) == 1 or _is_wanted(name, channel)):
            place = len(nodes)
            for node in _make(name, channel):
                clean_up.callback(node.destroy_node)
                refuse_misspelt(node, [kind for kinds in SETTINGS.values() for kind in kinds])
                executor.add_node(node)
                # The first camera's recorder closes the bag, so it stops after the others.
                nodes.insert(place if name == "recorder" else len(nodes), node)
        # A callback or a helper thread cannot say whose it is.
        threading.excepthook = lambda raised: nodes[0].fail(cast(Exception, raised.exc_value))
        clean_up.callback(_finish, started)
        # A full collection of all that has been imported would outlast a frame.
        gc.freeze()
        # Consumers start first and stop last, so that neither end of a run loses a frame.
        for node in reversed(nodes):
            node.start(done)
            started.append(node)
            clean_up.callback(node.stop)
            clean_up.callback(_drain, executor)
        try:
            while not done.is_set():
                executor.spin_once()  # each node's timer wakes it twice a second
        except Exception as error:
            nodes[0].fail(error)
    for node in nodes:
        if node.failure:
            raise node.failure


def _finish(nodes: Sequence[WorkerNode]) -> None:
    for node in nodes:
        node.finish()


def _make(name: str, channel: Channel) -> Iterator[WorkerNode]:
    # Imported only here, so that a node in a process of its own loads no other's libraries.
    kind = getattr(import_module(f"weed_perception.nodes.{name}"), f"{name.title()}Node")
    if name not in _FOR_EACH_CAMERA:
        yield kind(channel)
        return
    yield (first := kind(channel, FIRST_SLOT))
    for camera in channel.cameras[1:]:
        yield kind(channel, CameraSlot(camera, first))


def _is_wanted(name: str, channel: Channel) -> bool:
    if name not in OPTIONAL_NODES:
        return name != "classifier" or channel.has_classifier
    with probe(name) as node:
        return OPTIONAL_NODES[name](node)


def _drain(executor: LeanExecutor) -> None:
    """Delivers what the nodes that have stopped had sent."""
    end_s = time.monotonic() + _MAX_DRAIN_S
    while time.monotonic() < end_s:
        try:
            handler, _, _ = executor.wait_for_ready_callbacks(timeout_sec=_IDLE_S)
        except TimeoutException:
            return
        handler()
