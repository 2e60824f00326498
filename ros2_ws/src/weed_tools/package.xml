<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>weed_tools</name>
  <version>0.1.0</version>
  <description>The weedscout command: self-check, calibration, evaluation, teaching and maps</description>
  <maintainer email="maintainers@weedscout.invalid">weedscout maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-typer</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>weed_core</exec_depend>
  <exec_depend>weed_sim</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
