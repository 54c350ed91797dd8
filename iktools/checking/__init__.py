"""The engine of `iktools check`: finding files, their config, judging them, and the baseline."""
