using System.Runtime.InteropServices;
using Python.Runtime;

namespace KerasCompat;

/// <summary>A handle's Python reference, which outlives a handle that is forgotten.</summary>
internal sealed class Slot(Handle owner, PyObject value, long bytes)
{
    private GCHandle owner = GCHandle.Alloc(owner, GCHandleType.WeakTrackResurrection);
    private PyObject? value = value;
    private bool weak;

    public long Bytes => bytes;

    public bool IsOrphaned => owner.Target is null;

    public PyObject? NewReference()
    {
        PyObject? reference = weak ? value?.Invoke() : value?.NewReference();
        return weak && reference?.IsNone() == true ? null : reference;
    }

    public void HoldWeakly(bool weakly)
    {
        using PyObject? target = weakly == weak ? null : NewReference();
        if (target is not null)
        {
            PyObject replacement = weakly ? Py.Apply("host.weak_reference", target) : target.NewReference();
            using PyObject? previous = value;
            (value, weak) = (replacement, weakly);
        }
    }

    public void Free()
    {
        using PyObject? previous = value;
        value = null;
        owner.Free();
    }
}

/// <summary>
/// Bounds the memory behind forgotten handles. .NET sees each as a few bytes and would never collect,
/// so a young collection is asked for each time Python's side has grown by a step. No finalizer is
/// involved, so nothing waits for the GIL.
/// </summary>
internal static class HandleTable
{
    private const long StepBytes = 64L << 20;
    private const long BytesPerHandle = 2048;

    private static readonly HashSet<Slot> Slots = [];
    private static readonly Lock Gate = new();
    private static long liveBytes;
    private static long sweepAbove = StepBytes;
    private static long collectAllAbove = 2 * StepBytes;

    public static int Count => Slots.Count;

    /// <summary>Needs the GIL.</summary>
    public static Slot Add(Handle owner, PyObject value, long bytes)
    {
        Slot slot = new(owner, value.NewReference(), bytes + BytesPerHandle);
        lock (Gate)
        {
            Slots.Add(slot);
            liveBytes += slot.Bytes;
        }

        return slot;
    }

    /// <summary>Needs the GIL.</summary>
    public static void Free(Slot slot)
    {
        lock (Gate)
        {
            if (!Slots.Remove(slot))
            {
                return;
            }

            liveBytes -= slot.Bytes;
            sweepAbove = Math.Min(sweepAbove, liveBytes + StepBytes);
            collectAllAbove = Math.Min(collectAllAbove, (2 * liveBytes) + (2 * StepBytes));
        }

        slot.Free();
    }

    public static void SweepIfDue()
    {
        if (Volatile.Read(ref liveBytes) > Volatile.Read(ref sweepAbove))
        {
            Sweep(generation: 1);
            if (liveBytes > collectAllAbove)
            {
                Sweep(GC.MaxGeneration);
            }
        }
    }

    public static void Sweep(int generation)
    {
        GC.Collect(generation);
        Py.Locked(() =>
        {
            Slot[] orphans;
            lock (Gate)
            {
                orphans = [.. Slots.Where(slot => slot.IsOrphaned)];
            }

            Array.ForEach(orphans, Free);
            Peer.HandOverForgotten();
            if (generation == GC.MaxGeneration)
            {
                Py.Apply("host.collect").Dispose(); // layers and models refer to themselves
                collectAllAbove = (2 * liveBytes) + (2 * StepBytes);
            }

            sweepAbove = liveBytes + StepBytes;
            return true;
        });
    }
}
