"""Every command there is: files, packs, plugins, and the index that searches them."""
