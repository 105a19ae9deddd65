import os

# Importing adelie would otherwise pin this process, and all that it starts, to one core.
os.environ.setdefault("OMP_PROC_BIND", "FALSE")
