<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <!-- A burst of image data makes Fast DDS lose small messages too. It finds that out at the next
       heartbeat, which by default is 3 s away: too late for an implement. -->
  <data_writer profile_name="weedscout" is_default_profile="true">
    <times><heartbeatPeriod><sec>0</sec><nanosec>20000000</nanosec></heartbeatPeriod></times>
  </data_writer>
  <!-- Fast DDS's 512 kB of shared memory cannot hold a frame, so most of it would be sent again.
       A camera node in a process of its own has the parts marked FRAMES, which give it 8 MB. With
       discovery on localhost the first applies, and otherwise twice the socket's buffer. -->
  <!--FRAMES
  <transport_descriptors><transport_descriptor>
    <transport_id>frames</transport_id><type>SHM</type><segment_size>8388608</segment_size>
  </transport_descriptor></transport_descriptors>
  FRAMES-->
  <!-- A process that starts often misses the one reply of those before it, and would wait 3 s for
       their next announcement. Ours repeat it for ten seconds, so a slow mapper misses no frame. -->
  <participant profile_name="weedscout_process" is_default_profile="true">
    <rtps><builtin><discovery_config><initialAnnouncements>
      <count>50</count>
      <period><sec>0</sec><nanosec>200000000</nanosec></period>
    </initialAnnouncements></discovery_config></builtin>
    <!--FRAMES
    <userTransports><transport_id>frames</transport_id></userTransports>
    <sendSocketBufferSize>4194304</sendSocketBufferSize>
    FRAMES-->
    </rtps>
  </participant>
</profiles>
