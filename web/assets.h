/* The front end, which the build bundles from app/ and turns into C. */
#pragma once

extern const unsigned char asset_script[];
extern const unsigned char asset_style[];
