"""What a report shows of one run. A family may have a module here, and a template of its name.

The module's `section(run, graph, clips)` gives the template's values.
"""
