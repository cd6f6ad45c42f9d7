"""Turns pages into a site: URLs, listings, menus, links, images, feeds, the sitemap and search."""
