/** A test holds this equal to the version in each package's manifest. */
export const version = "0.1.0";
