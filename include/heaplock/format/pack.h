/* A packed capture: a file header of kind HL_FILE_PACK, the manifest's chunks, then for each member
 * a chunk header of type HL_CHUNK_MEMBER and a whole trace file. That header has no payload; its
 * `position` is the member's length. Members are the symbols, the events, then the sealed images.
 */
#ifndef HEAPLOCK_FORMAT_PACK_H
#define HEAPLOCK_FORMAT_PACK_H

enum hl_manifest_tag {
    /* Members, 1 if still being recorded, then from the control page: origin, runs, images, lost
     * images, failure, its errno; `ticked_ns`. Comes last. */
    HL_MANIFEST_CAPTURE = 96,
    /* The serial of an image that was alive */
    HL_MANIFEST_ALIVE = 97,
    /* text: a reason why the capture was already incomplete */
    HL_MANIFEST_LOSS = 98,
};

#endif
