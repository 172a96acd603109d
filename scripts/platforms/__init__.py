"""Builds Lanewise for other platforms, and runs its tests there. All that they need goes under build/."""
