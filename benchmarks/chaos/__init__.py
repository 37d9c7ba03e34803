"""An enforcing gateway under overload and every fault at once."""
