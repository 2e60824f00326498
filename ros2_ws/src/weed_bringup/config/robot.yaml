# Every parameter, at its default. Copy this file, change or delete lines, and pass it as
# params_file. The /** lets it apply in any namespace.

/**/camera:
  ros__parameters:
    # A V4L2 device, stream URL, GStreamer pipeline, video, photo, folder, bag, topic:NAME, or
    # simulated.
    source: "/dev/video0"
    # Topics to read where a bag has several of a kind, with commas.
    bag_topics: ""
    # A camera calibration YAML file; empty is uncalibrated.
    calibration: ""
    # For frames that bring no frame_id.
    frame_id: "camera_optical_frame"
    # Added to a live frame's stamp; negative for a stream that lags. From -10 to 10.
    stamp_offset_s: 0.0
    # Added to the stamps of a bag's images. From -10 to 10.
    bag_stamp_offset_s: 0.0
    # Pace of a recording; 0 is without pauses. From 0 to 1000.
    speed: 1.0
    # A recording waits until each frame has been handled.
    lossless: true
    # A recording starts again at its end.
    loop: false
    # End this long after the first frame; 0 is never. From 0 to 1000000.
    duration_s: 0.0
    # Wait for a live source that is missing at the start.
    wait_for_source: true
    # Frame width to ask a V4L2 camera for, in pixels. From 64 to 8192.
    width: 1280
    # Frame height to ask a V4L2 camera for, in pixels. From 64 to 8192.
    height: 720
    # Frame rate to ask a V4L2 camera for. From 1 to 240.
    fps: 30.0
    # Ask for MJPEG, without which USB 2 cannot carry HD at 30 fps.
    mjpeg: true
    # Longest exposure, against motion blur; 0 leaves it to the camera. From 0 to 1000.
    max_exposure_ms: 0.0
    # Sensor gain in the camera's units; -1 leaves it. From -1 to 65535.
    gain: -1
    # White balance in kelvin; 0 is automatic. From 0 to 12000.
    white_balance_k: 0
    # Focus in the camera's units; -1 is automatic. From -1 to 65535.
    focus: -1

    # The mounting. While camera_height_m is 0, the robot's or a bag's /tf_static gives it.
    # The lens above the ground; 0 is unknown. From 0 to 50.
    camera_height_m: 0.0
    # The lens ahead of base_link. From -50 to 50.
    camera_forward_m: 0.0
    # The lens to the left of base_link. From -50 to 50.
    camera_left_m: 0.0
    # About the lens's axis, clockwise from behind. From -180 to 180.
    camera_roll_deg: 0.0
    # Below the horizon; 90 is straight down. From -180 to 180.
    camera_pitch_deg: 90.0
    # To the left of straight ahead. From -180 to 180.
    camera_yaw_deg: 0.0
    # The GNSS antenna ahead of base_link. From -50 to 50.
    antenna_forward_m: 0.0
    # The GNSS antenna to the left of base_link. From -50 to 50.
    antenna_left_m: 0.0

/**/enhancer:
  ros__parameters:
    # Enhancement of camera/image_enhanced. Naming uses the model's own. msrecr or msrcr.
    method: "msrecr"
    # The classifier's mask again, for camera/quality.
    mask: ""

/**/classifier:
  ros__parameters:
    # A model file or a shipped model's name; empty claims no species.
    model: ""
    # Higher misses fewer plants, and reports more false ones. From 0 to 1.
    sensitivity: 0.5
    # What is done to a frame before plants are detected; auto brightens dark ones. One of auto,
    # none, msrecr and msrcr.
    enhance: "auto"
    # Run the network on every frame, and not only when the picture has changed enough.
    detect_every_frame: false
    # A plant whose box is smaller than this share of the frame is not reported. From 0.0001 to 1.
    min_plant_fraction: 0.0005
    # Threads for the network; 0 is one for each core, or 1 on two cores. From 0 to 256.
    threads: 0
    # What runs the network; auto is the fastest. auto, tensorrt or onnxruntime.
    backend: "auto"
    # This field's crops, with commas; none for fallow; empty takes the model's.
    crop: ""
    # Species to report even when in doubt, with commas.
    watch: ""
    # For a tile model: tiles along the frame's shorter side. From 1 to 32.
    tile_rows: 2
    # A picture that marks the robot's own parts in the frame; empty for none.
    mask: ""
    # The run's folder, or with -2, -3 and so on where it is taken; empty saves nothing.
    run_dir: "~/weedscout-runs/drive"
    # Save annotated pictures in run_dir too.
    save_pictures: true
    # Disk space in run_dir for photos of plants, and as much for whole frames. From 0 to 500.
    keep_mb: 50.0

/**/mapper:
  ros__parameters:
    # Names for the cameras after the first, with commas. At the end of this file, give each a
    # section such as /**/left/camera, with what differs from the first camera.
    extra_cameras: ""
    # Another detector's vision_msgs/Detection2DArray, in place of the classifier, whose crop, watch
    # and run_dir still hold. One topic for each camera, with commas.
    detections_topic: ""

/**/bridge:
  ros__parameters:
    # The sensor board's serial port, best one under /dev/serial/by-id; empty for none.
    board_port: ""
    # Matters on a UART, not on USB. From 1200 to 1000000.
    board_baud_rate: 115200
    # A board that gives no reading for this long is reported. From 2 to 600.
    board_stale_s: 5.0

    # The LoRa radio that is fitted: none, sx127x, rak3172 or rylr998.
    radio: "none"
    # A modem's serial port, best one under /dev/serial/by-id.
    radio_port: ""
    # EU868, US915 or AU915. Nothing transmits until one is chosen.
    region: ""
    # The channel's centre; 0 is the region's. From 0 to 1020.
    frequency_mhz: 0.0
    # One more reaches further, at half the rate. From 7 to 12.
    spreading_factor: 7
    # 125, 250 or 500; 0 is the region's.
    bandwidth_khz: 0
    # Lower it by any antenna gain above 2.15 dBi. From 0 to 22.
    power_dbm: 14
    # An SX127x's chip select on SPI bus 0. 0 or 1.
    spi_chip_select: 0
    # The GPIO, by BCM number, on an SX127x's reset. From 0 to 27.
    reset_pin: 22
    # This robot's key, from weedscout station add-robot.
    key_file: ""
    # Holds what is not acknowledged yet, and the last hour's airtime.
    outbox_dir: "~/weedscout-outbox"
    # A processor this hot raises an alarm. From 0 to 150.
    overheated_c: 80.0
    # A disk with less room than this raises an alarm. From 0 to 1000000000.
    nearly_full_mb: 2000.0

/**/sprayer:
  ros__parameters:
    # What drives the valves; none leaves the sprayer out. One of none, topic, board.
    valves: "none"
    # The board's USB port, best one under /dev/serial/by-id.
    valve_port: ""
    # Decide and record, but open no valve.
    dry_run: false
    # Each nozzle to the left of base_link, with commas.
    nozzles_left_m: ""
    # The nozzles ahead of base_link: one number, or one each.
    nozzles_forward_m: ""
    # The strip that a nozzle wets: one number, or one each.
    nozzle_widths_m: ""
    # Of one open nozzle; 0 is unknown. From 0 to 100.
    nozzle_flow_l_min: 0.0
    # From switching on until liquid lands. From 0 to 0.5.
    open_delay_s: 0.05
    # From switching off until none lands. From 0 to 0.5.
    close_delay_s: 0.05
    # The shortest pulse that opens a valve. From 0.002 to 0.2.
    min_pulse_s: 0.01
    # Sprayed around each weed. From 0 to 0.5.
    weed_margin_m: 0.02
    # Kept dry around crop and unknown plants. From 0 to 0.5.
    crop_buffer_m: 0.03
    # The only weeds to spray, with commas; empty is all.
    spray_species: ""
    # Narrower weeds are not sprayed. From 0 to 10.
    min_weed_size_m: 0.0
    # Wider weeds are not sprayed. From 0 to 100.
    max_weed_size_m: 100.0
    # A file from `weedscout sprayer area`; empty is anywhere.
    spray_area: ""
    # The speed that the geometry must allow. From 0.05 to 5.
    top_speed_m_s: 1.0
    # A slower nozzle stays closed. From 0.02 to 2.
    min_speed_m_s: 0.1
    # Valves close when no frame is newer. From 0.05 to 2.
    max_frame_age_s: 0.3
    # Valves close when no pose is newer. From 0.02 to 0.5.
    max_odometry_age_s: 0.2
    # Likewise for GNSS fixes, with spray_area. From 0.1 to 3.
    max_fix_age_s: 1.2

/**/recorder:
  ros__parameters:
    # Add the recorder to the robot.
    record: false
    # The bag's folder; if it is in use, the next free name.
    bag_dir: "~/weedscout-runs/bag"
    # Of the recorded frames. From 1 to 100.
    jpeg_quality: 90
    # Recording stops with this much of the disk left. From 10 to 1000000000.
    min_free_mb: 1000.0

/**/page:
  ros__parameters:
    # Serve the robot's page.
    page: false
    # 0.0.0.0 is every network, and needs a password.
    page_host: "127.0.0.1"
    # 0 picks a free one. From 0 to 65535.
    page_port: 8081
    # Holds a password of 12 characters or more; or set WEEDSCOUT_PAGE_PASSWORD.
    page_password_file: ""
    # A PEM file to serve HTTPS with.
    page_certificate: ""
    # The certificate's key.
    page_private_key: ""
    # Holds the taps, their photos, and the models that they taught.
    page_dir: "~/weedscout-runs/field"
