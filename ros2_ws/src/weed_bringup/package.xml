<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>weed_bringup</name>
  <version>0.1.0</version>
  <description>Launch files, parameters, RViz config, URDF and one-process executable of the weedscout field robot</description>
  <maintainer email="maintainers@weedscout.invalid">weedscout maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>ros2run</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_ros</exec_depend>
  <exec_depend>weed_core</exec_depend>
  <exec_depend>weed_msgs</exec_depend>
  <exec_depend>weed_perception</exec_depend>
  <exec_depend>weed_tools</exec_depend>
  <!-- Not rviz2: it would bring a desktop onto every robot. -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
