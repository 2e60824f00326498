"""The base station: its receiver, database and page."""

from weed_tools.web.website import Website

SITE = Website("station", "WEEDSCOUT_STATION_PASSWORD")
HOME = "~/weedscout-station"
