"""From a scene file to a Scene: models are loaded, and names become joints."""
