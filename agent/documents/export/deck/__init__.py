"""The PowerPoint copy: a slide for each section, in real layouts, with native tables and charts."""
