SHELL := bash
.PHONY: demo docs test test-quick env bench lock

# Passed on as typed, so that a $ in a file name stays one.
override SOURCE := $(value SOURCE)
override MODEL := $(value MODEL)
override FRAMES := $(value FRAMES)
export SOURCE MODEL FRAMES DURATION DOMAIN

demo:  # [SOURCE=…] [MODEL=…] [DURATION=seconds] [DOMAIN=ROS domain]
	@tools/setup.sh robot
	@tools/demo.sh

env:
	@tools/setup.sh full

# Many tests mostly wait, so even two cores keep four workers busy.
WORKERS = 4
test: env
	. ./env.sh && ruff check . && ruff format --check . && mypy
	. ./env.sh && pytest --numprocesses $(WORKERS) --dist worksteal

test-quick: env  # without ROS, browsers, training, whole commands and other slow tests
	. ./env.sh && pytest --numprocesses auto -m "not slow" --ignore tests/training

docs: env  # after a change to a command, launch argument, parameter or message
	. ./env.sh && python -m tools.reference

SPLIT = test
bench: env  # [FRAMES=a folder of real field photos] [PARTS="peers graph …"] [SPLIT=val]
	. ./env.sh && python -m benchmarks --frames "$$FRAMES" --split $(SPLIT) $(PARTS)

lock: env  # after a change to pyproject.toml
	.venv/bin/uv pip compile pyproject.toml --all-extras --group dev --group colcon \
		--group ros-wheels --universal --python-version 3.10 --no-annotate --no-header \
		--quiet -o constraints.txt
