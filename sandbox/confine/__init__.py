"""What keeps a candidate's process from files, the network and other processes."""
