"""OpenCL kernels: each `.cl` file stands beside the module that launches it."""
