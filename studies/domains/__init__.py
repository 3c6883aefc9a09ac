"""The families of studies. Each folder has its presets, jobs, pages and exports."""
