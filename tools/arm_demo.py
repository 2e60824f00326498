"""Arms the demo's sprayer. A robot has `ros2 service call` for this, which ROS's wheels lack."""

import sys

import rclpy
from std_srvs.srv import SetBool

from weed_core.common.topics import ARM

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("arm_demo")
    client = node.create_client(SetBool, ARM)
    while client.wait_for_service(60):
        answer = client.call_async(SetBool.Request(data=True))
        rclpy.spin_until_future_complete(node, answer, timeout_sec=1)
        if answer.done():
            sys.exit(0 if answer.result().success else answer.result().message)
    sys.exit("The sprayer did not start.")
