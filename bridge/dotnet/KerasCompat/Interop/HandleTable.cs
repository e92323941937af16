using System.Diagnostics;
using System.Runtime.InteropServices;
using Python.Runtime;

namespace KerasCompat;

/// <summary>A handle's Python reference, which outlives a handle that is forgotten.</summary>
internal sealed class Slot(Handle owner, PyObject value)
{
    private GCHandle owner = GCHandle.Alloc(owner, GCHandleType.WeakTrackResurrection);
    private PyObject? value = value;
    private bool weak;

    public long Bytes { get; set; }

    public bool IsFree => value is null;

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
            PyObject replacement = weakly ? Py.Apply("runtime.host.weak_reference", target) : target.NewReference();
            using PyObject? previous = value;
            (value, weak) = (replacement, weakly);
        }
    }

    public void Free()
    {
        using PyObject? previous = value;
        value = null;
        if (owner.IsAllocated)
        {
            owner.Free();
        }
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
    private static readonly Queue<Slot> Unweighed = []; // guarded by the GIL
    private static long lastWeighing;
    private static long liveBytes;
    private static long sweepAbove = StepBytes;
    private static long collectAllAbove = 2 * StepBytes;

    public static int Count => Py.Locked(() =>
    {
        WeighTheRest();
        return Slots.Count;
    });

    /// <summary>Needs the GIL. Without <paramref name="bytes"/>, the value is a tensor to be weighed later.</summary>
    public static Slot Add(Handle owner, PyObject value, long? bytes)
    {
        Slot slot = new(owner, value);
        if (bytes is not null)
        {
            Enter(slot, bytes.Value);
            return slot;
        }

        // Most small results are disposed before this, and so cost no bookkeeping. Little
        // memory can be filled in so short a time.
        Unweighed.Enqueue(slot);
        if (Stopwatch.GetTimestamp() - lastWeighing > Stopwatch.Frequency / 1000)
        {
            WeighTheRest();
        }

        return slot;
    }

    /// <summary>Needs the GIL.</summary>
    public static void Free(Slot slot)
    {
        if (slot.Bytes > 0)
        {
            lock (Gate)
            {
                Slots.Remove(slot);
                liveBytes -= slot.Bytes;
                slot.Bytes = 0;
                sweepAbove = Math.Min(sweepAbove, liveBytes + StepBytes);
                collectAllAbove = Math.Min(collectAllAbove, (2 * liveBytes) + (2 * StepBytes));
            }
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
            WeighTheRest();
            Slot[] orphans;
            lock (Gate)
            {
                orphans = [.. Slots.Where(slot => slot.IsOrphaned)];
            }

            Array.ForEach(orphans, Free);
            Peer.HandOverForgotten();
            if (generation == GC.MaxGeneration)
            {
                Py.Apply("runtime.host.collect").Dispose(); // layers and models refer to themselves
                collectAllAbove = (2 * liveBytes) + (2 * StepBytes);
            }

            sweepAbove = liveBytes + StepBytes;
            return true;
        });
    }

    private static void WeighTheRest()
    {
        lastWeighing = Stopwatch.GetTimestamp();
        while (Unweighed.TryDequeue(out Slot? slot))
        {
            using PyObject? tensor = slot.NewReference(), bytes = tensor is null ? null : Py.Function("tensors.weigh").Invoke(tensor);
            if (bytes?.As<long>() is long size && !slot.IsFree)
            {
                Enter(slot, size);
            }
        }
    }

    private static void Enter(Slot slot, long bytes)
    {
        lock (Gate)
        {
            Slots.Add(slot);
            liveBytes += slot.Bytes = bytes + BytesPerHandle;
        }
    }
}
