"""Image pipelines. Nodes are lowered to stages over planes, which one C loop then runs strip by strip."""
