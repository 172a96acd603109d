"""TFLite models for Lanewise."""
