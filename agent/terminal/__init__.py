"""What people see and type: the menu, the commands, the live view and the questions."""
