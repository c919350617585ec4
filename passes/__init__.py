"""From Ascend IR to better Ascend IR. `lowering/pipeline.py` lists the passes in order."""
