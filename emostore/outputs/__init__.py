"""What leaves a command: table and figure files, where they may be written, and the text that they may show."""
