"""When a run may go on: lane locks, windows, deadlines and stop signals."""
