#!/usr/bin/env bash
# Runs the robot's executable with the launch file's parameters, for a bounded time, with a
# station at the other end of a simulated radio link, and maps the run.
# Takes SOURCE, MODEL, DURATION and DOMAIN from the environment.
set -eo pipefail
cd "$(dirname "$0")/.."
. ./env.sh

robot=ros2_ws/install/weed_bringup/lib/weed_bringup/robot
if [[ ! -x $robot ]]; then
  echo "There is no ROS here: its wheels exist only for x86-64 Linux, and no install is sourced." >&2
  echo "Source ROS 2 Jazzy and try again, or go without: .venv/bin/weedscout scan SOURCE --out RUN" >&2
  exit 1
fi

if [[ -z $SOURCE ]]; then
  echo "No SOURCE given, so this drive is SIMULATED."
  SOURCE=runs/demo-model/drive
  rm -rf $SOURCE
  weedscout simulate --out $SOURCE --length-m 4 --rows 2 --no-weather
  has_board=true
fi
if [[ $SOURCE =~ ^(simulated|runs/demo-model/drive)$ && -z $MODEL ]]; then
  echo "Teaching its drawn species from ten photos of each:"
  MODEL=runs/demo-model/drawn.onnx
  python -m weed_sim.examples runs/demo-model/examples
  weedscout teach runs/demo-model/examples --out $MODEL --crop Drawn_crop --overwrite
fi
export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_DOMAIN_ID=${DOMAIN:-77}
export RCUTILS_CONSOLE_OUTPUT_FORMAT='[{name}] {message}'
echo "To listen in: ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_DOMAIN_ID=$ROS_DOMAIN_ID"

# The demo before this one is kept, once.
if [[ -d runs/demo ]]; then
  rm -rf runs/demo.previous
  mv runs/demo runs/demo.previous
fi

# Both modems are simulated, so nothing goes on the air. This band allows a packet every 5 s.
link=$(mktemp -d)
channel=(--radio rak3172 --region EU868 --frequency-mhz 869.525)
started=()
trap 'kill "${started[@]}" 2>/dev/null || true; wait; rm -rf "$link"' EXIT
python -m weed_sim.devices firmware "$link" &
started+=($!)
weedscout station add-robot demo --out "$link/key" --database "$link/station.db" 2>"$link/log" ||
  { cat "$link/log" >&2 && exit 1; }
weedscout station --database "$link/station.db" --port 0 "${channel[@]}" --radio-port "$link/station" &
started+=($!)
bridge=(-p radio:=rak3172 -p region:=EU868 -p frequency_mhz:=869.525 -p "radio_port:=$link/robot")
bridge+=(-p "key_file:=$link/key" -p "outbox_dir:=$link/outbox")
# Made-up weather has no place in a run of real frames.
if [[ $has_board ]]; then bridge+=(-p "board_port:=$link/board"); fi
# The simulated drive is sprayed, in its own time, with valves that nothing listens for.
sprayer=()
if [[ $has_board ]]; then
  sprayer=(-p valves:=topic -p camera:use_sim_time:=true -p sprayer:use_sim_time:=true)
  sprayer+=(-p "nozzles_left_m:=[-0.3, -0.2, -0.1, 0.0, 0.1, 0.2, 0.3, 0.4]" -p nozzle_widths_m:=0.1)
  sprayer+=(-p nozzles_forward_m:=0.0 -p nozzle_flow_l_min:=0.2)
  python -m tools.arm_demo &
  started+=($!)
fi

# Parameters are YAML, and in single quotes any name stays text.
text() { printf "'%s'" "${1//\'/\'\'}"; }
"$robot" --ros-args --params-file ros2_ws/src/weed_bringup/config/robot.yaml \
  -p "source:=$(text "$SOURCE")" -p "model:=$(text "$MODEL")" \
  -p "duration_s:=${DURATION:-60}" -p wait_for_source:=false -p run_dir:=runs/demo \
  "${bridge[@]}" "${sprayer[@]}"
kill "${started[1]}"
wait "${started[1]}"
mv "$link/station.db" runs/demo/

weedscout map runs/demo --out runs/demo/map.gpkg --out runs/demo/report.html
echo "The map is runs/demo/map.gpkg, and the report is runs/demo/report.html: open it in a browser."
echo "For what the station got by radio, run this and open http://127.0.0.1:8080/:"
echo "  .venv/bin/weedscout station --database runs/demo/station.db"
