"""The page in the browser, through viser."""
