"""One file a component. Each solves at full strength; the stage applies its weight."""
