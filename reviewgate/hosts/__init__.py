"""The code hosts, behind one seam."""
