"""Reading and writing files safely, and handling signals."""
