"""What the tools of one language share: packages, programs, inputs and install advice."""
