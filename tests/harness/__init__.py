"""What the Python suites share. The JavaScript files beside these are the same for the JavaScript suites."""
