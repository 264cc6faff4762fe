"""What a page states for programs: schema.org markup, meta tags and the state in its scripts."""
