"""One small category tree, and the way from shops' breadcrumbs and titles into it."""
