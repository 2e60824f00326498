"""The robot's real executables, watched over DDS from this process. Benchmarks use it too."""

import json
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.support.data import ROOT

INSTALL = ROOT / "ros2_ws" / "install"
PARAMS_FILE = ROOT / "ros2_ws" / "src" / "weed_bringup" / "config" / "robot.yaml"
NODES = ("camera", "enhancer", "classifier", "mapper", "bridge")
DOMAINS = range(20, 70)


def claim_domain(claim):
    """A ROS domain that no other test has while the socket `claim` is open."""
    # In no fixed order, or what a killed test run left behind would meet every later one.
    for domain in random.SystemRandom().sample(DOMAINS, len(DOMAINS)):
        with suppress(OSError):
            claim.bind(f"\0weedscout-test-domain-{domain}")
            return domain
    raise RuntimeError("other tests hold all ROS domains")


class Process:
    def __init__(self, command):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.child = subprocess.Popen(command, stdout=self._log, stderr=subprocess.STDOUT)

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def ended(self):
        return self.child.poll() is not None

    def interrupt(self):
        """Twice, as under `ros2 launch`."""
        self.child.send_signal(signal.SIGINT)
        self.child.send_signal(signal.SIGINT)
        return self.child.wait(20)


class Graph:
    def __init__(self):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        self._claim = socket.socket(socket.AF_UNIX)
        os.environ["ROS_DOMAIN_ID"] = str(claim_domain(self._claim))
        self._context = rclpy.Context()
        self._context.init()
        self.node = rclpy.create_node("observer", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.processes = []

    def start(
        self, name="robot", ros_arguments=(), wrapper=(), params_file=PARAMS_FILE, **parameters
    ):
        package = "weed_bringup" if name in ("robot", "page") else "weed_perception"
        arguments = [*wrapper, INSTALL / package / "lib" / package / name]
        arguments += ["--ros-args", "--params-file", params_file, *ros_arguments]
        for key, value in ({"run_dir": ""} | parameters).items():
            arguments += ["-p", f"{key}:={json.dumps(value, default=str)}"]
        self.processes.append(Process(arguments))
        return self.processes[-1]

    def start_all(self, composed, **parameters):
        """The first of the processes is the one with the camera."""
        return [self.start(name, **parameters) for name in (["robot"] if composed else NODES)]

    def listen(self, kind, topic):
        messages = []
        self.node.create_subscription(kind, topic, messages.append, 100)
        return messages

    def call(self, kind, service, **request):
        client = self.node.create_client(kind, service)
        self.wait_until(client.service_is_ready)
        answer = client.call_async(kind.Request(**request))
        self.wait_until(answer.done)
        return answer.result()

    def wait_until(self, condition, timeout_s=60):
        deadline_s = time.monotonic() + timeout_s
        while not (result := condition()):
            assert time.monotonic() < deadline_s, [process.log for process in self.processes]
            self._executor.spin_once(timeout_sec=0.05)
        return result

    def close(self):
        for process in self.processes:
            process.child.terminate()
        for process in self.processes:
            try:
                process.child.wait(20)
            finally:
                process.child.kill()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()
        self._claim.close()
