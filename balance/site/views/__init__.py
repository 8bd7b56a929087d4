"""The site's Django views."""
