"""The published systems, made from the product's own parts, for comparison."""
