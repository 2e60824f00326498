"""The page on which a field is taught by taps: the robot's, and that of `weedscout label`."""

from weed_tools.web.website import Website

PASSWORD_VARIABLE = "WEEDSCOUT_PAGE_PASSWORD"
LABEL_SITE = Website("label", PASSWORD_VARIABLE)
ROBOT_SITE = Website(
    "robot",
    PASSWORD_VARIABLE,
    "page_host",
    "page_port",
    "page_password_file",
    ("page_certificate", "page_private_key"),
)
