"""Usage: python -m weed_core.sim.examples FOLDER"""

from weed_sim.examples import main

if __name__ == "__main__":
    main()
