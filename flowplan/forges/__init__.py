"""GitHub and Azure DevOps behind one interface."""
