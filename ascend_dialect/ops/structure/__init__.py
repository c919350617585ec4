"""What holds a program together: buffers, tiles, launches and queues."""
