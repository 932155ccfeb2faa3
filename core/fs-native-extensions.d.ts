// Pinned: 1.6.0 has types, but crashes Node 20 on load.
declare module "fs-native-extensions" {
  export function tryLock(descriptor: number): boolean;
}
