"""Commands, job runners, the web application and the demo: wiring only."""
