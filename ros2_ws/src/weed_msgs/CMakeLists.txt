cmake_minimum_required(VERSION 3.16)
project(weed_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Cover.msg
  msg/Detection.msg
  msg/DetectionArray.msg
  msg/FrameQuality.msg
  msg/LinkStatus.msg
  msg/Mounting.msg
  msg/Outline.msg
  msg/OutlineArray.msg
  msg/Plant.msg
  msg/RunGrant.msg
  msg/RunRequest.msg
  msg/Spraying.msg
  msg/Suspect.msg
  msg/ValveSchedule.msg
  DEPENDENCIES geometry_msgs std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
