"""./run bench import"""
