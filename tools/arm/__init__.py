"""Building for 64-bit Arm on another machine, and testing under QEMU."""
